"""What privacy signals say, as the bits of one integer.

The findings of several signals are combined with `|`, so none can undo another. `privacy.permission` draws the result.
"""

BARRED = 1 << 0
"""The event may not be used. A signal that applies and cannot be read says this too."""
OPTED_OUT = 1 << 1
"""The device's own refusal, which also retracts what is held."""
NO_PRECISE_LOCATION = 1 << 2

GDPR_APPLIES = 1 << 3
GDPR_DOES_NOT_APPLY = 1 << 4
GDPR_LIKELY = 1 << 5
"""The device is in the EEA or the UK, or has a TCF string. This counts where there is no `gdpr` flag."""

# These three count only where GDPR applies.
TCF_GRANTS = 1 << 6
TCF_DENIES = 1 << 7
TCF_DENIES_PRECISE_LOCATION = 1 << 8

# `gpp_sid` can name a section whose string is missing.
NEEDS_GPP = 1 << 9
HAS_GPP = 1 << 10
NEEDS_US_PRIVACY = 1 << 11
HAS_US_PRIVACY = 1 << 12

SECTIONS_SHIFT = 13
"""Above the findings, there is a bit for each GPP section that `gpp_sid` lists."""
ALL = (1 << SECTIONS_SHIFT) - 1
