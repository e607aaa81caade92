"""How Qualtrics, psiTurk and Prolific mark the sessions that a study may not want."""

QUALTRICS_HEADERS = ("ResponseId", "StartDate", "RecordedDate", "IPAddress", "DistributionChannel")
# Imports leave these out. Qualtrics exports each status as words or as a code, and translates the words.
NOT_PARTICIPANTS = {
    "Status": {
        *("Survey Preview", "Survey Test", "Spam", "Survey Preview Spam", "Preview Spam", "Imported Spam"),
        *("Offline Survey Preview", "Offline Preview", "EX Spam"),
        *("1", "2", "8", "9", "12", "17", "40"),
    },
    "DistributionChannel": {"preview", "test"},
}
DEBUG_PREFIX = "debug"
# Prolific writes these in place of what it may no longer share.
REVOKED = "CONSENT_REVOKED"
EXPIRED = "DATA_EXPIRED"

# Imports keep these, and give the rule that excludes them. Columns and values are in lower case.
DOUBTFUL = (
    ("finished", {"0", "false"}, "did not finish"),
    ("status", {"returned", "rejected", "timed-out"}, "returned the study, timed out or were rejected"),
    # In a table that was reshaped from Qualtrics' export.
    ("status", {"survey preview", "survey test", "spam"}, "were previews, tests or spam"),
)
