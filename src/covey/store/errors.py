"""The reasons for which a model file is refused."""


class RefusedError(ValueError):
    """An error that already names its cause. Any other in loading means that a file is damaged."""


class DamagedError(RefusedError):
    """The content of a model file is not what was saved."""

    def __init__(self, fault: str) -> None:
        super().__init__(
            f"The model file was altered or damaged: {fault.rstrip('.')}. Copy or save it again."
        )


class NewerError(RefusedError):
    """A model file holds something that a later release added."""

    def __init__(self, unknown: str) -> None:
        super().__init__(
            f"The model file has {unknown}, which this covey does not know, and so comes from a "
            "newer one. Upgrade covey."
        )


class UntrustedError(RefusedError):
    """A model file holds types that the caller has not vouched for."""

    def __init__(self, types: list[str]) -> None:
        self.types = types
        super().__init__(
            f"The model has members from other libraries, whose code would run on the file's "
            f"content. If you trust whoever made it, pass trusted={types}."
        )
