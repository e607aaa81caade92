"""A researcher's own primitives, as data: the result of each call that was made."""

import hashlib
import json
from functools import partial

from lotfit.errors import GrammarError
from lotfit.model.language.operations import Primitive
from lotfit.model.values import Value, from_json, written_call


class Calls:
    """`results` has, for each function's name, the result for each list of arguments.

    `file` and `text` say where the functions came from. The text is for people to read, and is never run.
    """

    def __init__(self, file: str, text: str, results: dict[str, dict[tuple, Value]]) -> None:
        self.file = file
        self.text = text
        self.results = results
        self.primitives = {
            name: Primitive(name, None, on_values=partial(self._look_up, name)) for name in results
        }

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest()

    def to_json(self) -> str:
        """Equal calls give equal text, in whatever order they were made."""
        calls = {name: sorted(results.items(), key=json.dumps) for name, results in self.results.items()}
        record = {"file": self.file, "sha256": self.sha256, "text": self.text, "calls": calls}
        return json.dumps(record, sort_keys=True, separators=(",", ":"))

    @classmethod
    def of_json(cls, text: str | bytes) -> "Calls":
        record = json.loads(text)
        results: dict = {name: dict(map(from_json, calls)) for name, calls in record["calls"].items()}  # type: ignore[arg-type]
        return Calls(record["file"], record["text"], results)

    def call(self, name: str, calls: list[tuple]) -> list[Value]:
        """Return the results of calls that are not recorded."""
        raise GrammarError(
            f"{written_call(name, calls[0])} was not called when the fit was queued. "
            f"Give the file again, with --primitives {self.file}"
        )

    def _look_up(self, name: str, calls: list[tuple]) -> list[Value]:
        known = self.results[name]
        if new := [arguments for arguments in calls if arguments not in known]:
            known.update(zip(new, self.call(name, new), strict=True))
        return [known[arguments] for arguments in calls]
