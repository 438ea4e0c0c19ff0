"""The library's packagers added these for their own tests."""

expectedFailureIf = expectedFailureIfWindows = expectedSuccess = None

# Inserted at the end.

del expectedFailureIf, expectedFailureIfWindows, expectedSuccess
