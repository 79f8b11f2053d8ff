"""Which fruit to thin, after the cherry paper."""
