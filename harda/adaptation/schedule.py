"""When an adapting stream learns, and how many windows it keeps."""

from pydantic import PositiveFloat, PositiveInt

from harda.configs.schema import Strict


class Schedule(Strict):
    """Updates and searches for a turn come often at first, and then at a steady rate."""

    windows_a_check: PositiveInt = 8  # of whether an update is due
    growth: PositiveFloat = 0.25  # of the windows so far: so many new ones make an update worth its cost
    update_seconds: PositiveFloat = 60  # the most from one update to the next
    search_seconds: PositiveFloat = 3600  # the same for searches
    first_search: PositiveInt = 64  # in windows
    search_growth: PositiveInt = 3  # the factor to the next search
    most_fresh: PositiveInt = 512  # windows that wait for an update
    latest: PositiveInt = 64  # windows, which are always kept, so that they can be labelled
    most_kept: PositiveInt = 256  # beside those, of the labelled windows and of the others
