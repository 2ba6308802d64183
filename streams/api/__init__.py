"""What users can ask and are told, once for the Python API, the commands and the views."""
