import h5py

from harda.data_prep import prepare, watch


def test_every_row_is_stored_once_and_arms_split_by_subject():
    dataset = prepare("watch", by="arm")
    with h5py.File(dataset.path) as file:
        assert file["signals"].shape == (244_102, 6)
        names, splits = file["stretches/name"].asstr()[:], file["stretches/split"].asstr()[:]
    assert dataset.domains == ["left", "right"]
    assert {name.split("-")[0] for name in names[splits == "test"]} == {"subject8", "subject9", "subject10"}
    assert watch.FILE.stat().st_size <= 3_000_000


def test_by_subject_no_sample_is_in_both_splits():
    dataset = prepare("watch")
    assert dataset.domains == [f"subject{number}" for number in range(1, 11)]
    train, test = (
        {start + step for start in dataset.index("subject3", split)["start"] for step in range(128)}
        for split in ("train", "test")
    )
    assert train
    assert test
    assert not train & test
