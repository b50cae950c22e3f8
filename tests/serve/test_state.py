from harda.serve.state import State


def test_forgetting_a_wearer_also_erases_what_a_killed_server_was_saving(tmp_path):
    state = State(tmp_path)
    for name in ("anna", "ben"):
        state.save(name, b"sums")
    (tmp_path / ".anna.wearer.0123abcd.part").write_bytes(b"su")
    state.erase("anna")
    assert [path.name for path in tmp_path.iterdir()] == ["ben.wearer"]
