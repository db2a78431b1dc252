"""The `column_map`, in which `roles` gives each column its first role.

Items come from a questionnaire (`items`), a .qsf (`qualtrics`) or a proposal (`groups`, `constructs`). The other
columns are `variables`.
"""
