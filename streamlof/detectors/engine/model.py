"""What an engine asks of the model that it drives."""

from typing import Any

from streamlof.compiled import Struct, step
from streamlof.detectors.engine.window import Window


class Model(Struct):
    """A subclass has the step `score(event, will_learn)`, and whichever of these it needs.

    The steps run for each event. Python calls the rest between kernels, on a copy that shares
    its arrays with the engine in use: `make_room(window)`, `keep_columns(kept, capacity)`,
    `state(window)`, `restore(state, window)` and those below. So they replace an array rather
    than write to it, unless doing so twice is harmless.
    """

    @step
    def enter(self, window: Window, row: int) -> None:
        pass

    @step
    def leave(self, row: int) -> None:
        pass

    @step
    def finish_update(self, window: Window) -> None:
        pass

    @step
    def has_room(self) -> bool:
        return True

    def review(self, window: Window) -> int:
        """Refit whatever is not updated for each event, and say after how many to do so again."""
        return window.count

    def reviews_in_place(self) -> bool:
        """Whether the next review replaces no array, so that it needs no copy of the engine."""
        return False

    def columns_in_use(self) -> Any:
        """The columns that it needs even if the window holds only zeros in them."""
        return []

    def follows_from_window(self) -> bool:
        """Whether `rebuild(window)` gives the same model as learning each event would."""
        return False
