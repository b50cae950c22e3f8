"""What a survey found in the target and took from it, in sentences for the user."""

from typing import Any

_LOPSIDED, _NEARLY_ALL, _MOST_NAMED = 0.7, 0.95, 10


def on_too_few(windows: int) -> tuple[str, ...]:
    return (f"The target has only {windows} windows, so nothing was taken from it. Record a few minutes.",)


def on_survey(findings: dict[str, Any]) -> tuple[str, ...]:
    return _found(findings), _taken(findings)


def on_given_labels(findings: dict[str, Any]) -> tuple[str, ...]:
    remarks = []
    if doubted := findings["doubted"]:
        remarks.append(f"Similar windows disagree with {doubted} of the given labels, so those counted for less.")
    if not findings["trained_on"]:
        remarks.append("The target seems to lack some activities. To spare those, only the last layer learned.")
    return tuple(remarks)


def _found(findings: dict[str, Any]) -> str:
    shares, absent = findings["shares"], findings["absent"]
    commonest = max(shares, key=shares.get)
    more = f" and {len(absent) - _MOST_NAMED} more" if len(absent) > _MOST_NAMED else ""
    lacking = f"seems to lack {', '.join(absent[:_MOST_NAMED])}{more}" if absent else "seems to hold every activity"
    thinned = ", so its commonest windows were drawn less often" if findings["evenness"] < _LOPSIDED else ""
    return f"The target {lacking}. About {shares[commonest]:.0%} of it looks like {commonest}{thinned}."


def _taken(findings: dict[str, Any]) -> str:
    share, trust = findings["statistics_share"], findings["training_share"]
    moved = f"{share:.0%} of the way to the target's statistics"
    if trust >= _NEARLY_ALL:
        return f"That is enough to learn from: the model moved {moved}, and trained on its windows."
    if trust:
        return (
            f"Some activities were found only in part. So the model moved {moved}, and kept {trust:.0%} of what it "
            "learned from its windows."
        )
    if share:
        return f"Training on so few activities would harm the rest, so the model only moved {moved}."
    return "So few activities say nothing of the others, so the model took none of the target's statistics."
