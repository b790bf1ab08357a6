"""What a check of a deployed stack has found."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    text: str
    fix: str | None = None
    blocks_alerts: bool = True  # if it has a fix

    @property
    def is_problem(self) -> bool:
        return self.fix is not None and self.blocks_alerts

    def __str__(self) -> str:
        mark = "PROBLEM" if self.is_problem else "note" if self.fix else "ok"
        return f"{mark:8} {self.text}" + (f"\n{'':8} {self.fix}" if self.fix else "")
