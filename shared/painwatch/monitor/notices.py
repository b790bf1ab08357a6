"""What a clinician is sent. Email and SMS are not confidential, so it names no patient or bed."""

from dataclasses import dataclass

from painwatch.monitor.alerts import Alert, Cause


@dataclass(frozen=True)
class Notice:
    subject: str
    body: str
    attributes: dict[str, str]  # for subscription filters, and for dropping duplicates


def notice_for(alert: Alert, dashboard_url: str) -> Notice:
    if alert.cause is Cause.CLOCK:
        subject, text = "a camera needs attention", "A camera's clock is wrong: nothing is scored."
    elif alert.late:
        subject, text = "please assess a patient (late)", "Late alert: please assess a patient."
    else:
        subject, text = "please assess a patient", "Please assess a patient."
    return Notice(
        subject=f"painwatch: {subject}",
        body=f"{text} {dashboard_url.rstrip('/')}/alerts/{alert.id}",
        attributes={
            "notice_id": f"{alert.id}/{alert.step}",
            "kind": alert.kind,
            "ward": alert.ward,
        },
    )
