"""What every engine must do, on both compute paths. An engine joins through `tests/models/NAME/contract.py`."""
