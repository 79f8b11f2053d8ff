"""Named policies, the lab, certificates and evaluation reports."""
