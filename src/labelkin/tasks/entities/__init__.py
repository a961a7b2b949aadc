"""Named entities. The jury judges each word's tag, and a reviewer rules on whole sentences."""
