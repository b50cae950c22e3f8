"""What OPPORTUNITY's columns hold, from its column_names.txt and label_legend.txt. Columns count from 1."""

COLUMNS = 250
CHALLENGE_COLUMNS = 116


def _axes(*sensors: str) -> list[str]:
    return [f"{sensor}_{axis}" for sensor in sensors for axis in "xyz"]


def _channels() -> dict[int, str]:
    # The data set's own names repeat, and mark two sensors on one limb with ^ and _: here they are "up" and "low".
    places = ("rkn_up", "hip", "lua_up", "rua_low", "lh", "back", "rkn_low", "rwr", "rua_up", "lua_low", "lwr", "rh")
    channels = dict(enumerate(_axes(*(f"{place}_acc" for place in places)), start=2))
    for first, place in {38: "back", 51: "rua", 64: "rla", 77: "lua", 90: "lla"}.items():
        channels.update(enumerate(_axes(*(f"{place}_imu_{kind}" for kind in ("acc", "gyro", "mag"))), start=first))
    for first, shoe in {103: "lshoe", 119: "rshoe"}.items():
        sensors = _axes(*(f"{shoe}_{kind}" for kind in ("euler", "nav_acc", "acc", "gyro", "nav_gyro")))
        channels.update(enumerate([*sensors, f"{shoe}_compass"], start=first))
    return channels


CHANNELS = _channels()

# For each kind of label: its column, and its classes by code.
LABELS = {
    "gestures": (
        250,
        {
            0: "Null",
            406516: "Open Door 1",
            406517: "Open Door 2",
            404516: "Close Door 1",
            404517: "Close Door 2",
            406520: "Open Fridge",
            404520: "Close Fridge",
            406505: "Open Dishwasher",
            404505: "Close Dishwasher",
            406519: "Open Drawer 1",
            404519: "Close Drawer 1",
            406511: "Open Drawer 2",
            404511: "Close Drawer 2",
            406508: "Open Drawer 3",
            404508: "Close Drawer 3",
            408512: "Clean Table",
            407521: "Drink from Cup",
            405506: "Toggle Switch",
        },
    ),
    "locomotion": (244, {0: "Null", 1: "Stand", 2: "Walk", 4: "Sit", 5: "Lie"}),
}

# How each published file's SHA-256 begins. These have a single source, so a mismatch is a notice and no refusal.
HASHES = {
    "S1-ADL1": "2b247432acbe4d39",
    "S1-ADL2": "cb7951936acb4637",
    "S1-ADL3": "118378e10af6bf04",
    "S1-ADL4": "283cf48e4114b4fb",
    "S1-ADL5": "8519f3a4c09ee10c",
    "S1-Drill": "26b5e4d9f40243cc",
    "S2-ADL1": "38d76a30b49b6fff",
    "S2-ADL2": "b30f15e8a1927cd1",
    "S2-ADL3": "64eca28aa6cefc38",
    "S2-ADL4": "25cd0d6eb7e0fd9a",
    "S2-ADL5": "2300842180e2640a",
    "S2-Drill": "98e7ed170e860457",
    "S3-ADL1": "1b15fc4766ba9a79",
    "S3-ADL2": "a61b0418486f0711",
    "S3-ADL3": "ad976087c3c428f7",
    "S3-ADL4": "e2502620983c38ec",
    "S3-ADL5": "8c66c65e561c4b2a",
    "S3-Drill": "3f5c13d4e52ea96f",
    "S4-ADL1": "9a9a6fedd1889f92",
    "S4-ADL2": "022be538306b4430",
    "S4-ADL3": "f81f5d19cf3f76e5",
    "S4-ADL4": "d2f5bd0e2f770ef8",
    "S4-ADL5": "1ace7199f8a52856",
    "S4-Drill": "9076c861d9b5ad94",
}
