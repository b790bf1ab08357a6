"""What the API accepts."""

import unicodedata
from typing import Annotated, Literal, Self

from aws_lambda_powertools.event_handler.openapi.params import Path, Query
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from painwatch.monitor.rule import Sensitivity
from painwatch.monitor.stays import CAMERA_NAME, END_OF_TIME_MS, MAX_LABEL, WARD_NAME

MAX_HOURS = 7 * 24


def _text(text: str) -> str:
    if any(unicodedata.category(char) == "Cc" and char not in "\t\r\n" for char in text):
        raise ValueError("must not hold control characters")
    return text.strip()


Ward = Annotated[str, Path(pattern=f"^{WARD_NAME}$")]
StayId = Annotated[str, Path(pattern="^[0-9a-f]{24}$")]
AlertId = Annotated[str, Path(pattern="^[0-9a-f]{24}-[0-9]{1,8}$")]
Cursor = Annotated[str | None, Query(pattern="^[A-Za-z0-9:#_-]{1,128}$")]
Hours = Annotated[int, Query(ge=1, le=MAX_HOURS)]
Until = Annotated[int | None, Query(ge=0, le=END_OF_TIME_MS)]
Text = Annotated[str, AfterValidator(_text)]
Camera = Annotated[str, Field(pattern=f"^{CAMERA_NAME}$")]
Fraction = Annotated[float, Field(ge=0, le=1)]


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class Admission(Request):
    camera: Camera
    patient: Text = Field("", max_length=MAX_LABEL)
    consent_given_by: Literal["patient", "representative"]
    consent_to_training: bool = False


class Move(Request):
    camera: Camera


class Pause(Request):
    minutes: int = Field(ge=0, le=240, description="0 resumes")


class Settings(Request):
    sensitivity: Sensitivity = Field(strict=False)
    silent: bool


class BedRegion(Request):
    left: Fraction
    top: Fraction
    right: Fraction
    bottom: Fraction

    @model_validator(mode="after")
    def _big_enough(self) -> Self:
        if min(self.right - self.left, self.bottom - self.top) < 0.05:
            raise ValueError("`right` and `bottom` must be at least 0.05 past `left` and `top`")
        return self


class Acceptance(Request):
    asked_ms: int = Field(ge=0, le=END_OF_TIME_MS)
    confirmed: bool = False  # the face looks pained, but this is how the patient rests


class Snooze(Request):
    minutes: int = Field(ge=1, le=60)


class NewAssessment(Request):
    id: str | None = Field(None, pattern="^[A-Za-z0-9-]{1,64}$", description="makes a retry safe")
    scale: Literal["self-report", "painad"]
    score: int = Field(ge=0, le=10)
    alert_number: int | None = Field(None, ge=1, le=10**8)
    alert_was_right: bool | None = None
    note: Text = Field("", max_length=2000)
    given: Text = Field("", max_length=200, description="what was given or done, if anything")
    reassess_minutes: int = Field(30, ge=5, le=240)
    hold_minutes: int = Field(0, ge=0, le=60)

    @model_validator(mode="after")
    def _verdict_has_alert(self) -> Self:
        if self.alert_was_right is not None and self.alert_number is None:
            raise ValueError("`alert_was_right` needs an `alert_number`")
        return self
