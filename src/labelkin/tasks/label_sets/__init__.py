"""Several labels an item. The jury judges each label, and a reviewer rules on the whole set."""
