"""How Qualtrics, psiTurk and Prolific mark the sessions that a study may not want."""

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

# Imports keep these, since to exclude them is the researcher's choice. Names and values are in lower case.
INCOMPLETE = {
    "finished": ("did not finish", {"0", "false"}),
    "status": ("returned the study, timed out or were rejected", {"returned", "rejected", "timed-out"}),
}
