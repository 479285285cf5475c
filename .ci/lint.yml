# The linters, pinned so that every machine finds the same faults and formats alike.
name: moblur-lint
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clang-tools=22.1
  - clang=22.1  # the compiler's own headers, which clang-tidy needs
  - ruff=0.16
  - mypy=2.3
  - numpy  # its types, for mypy
  - shellcheck=0.11
