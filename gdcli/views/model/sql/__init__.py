"""A model as one SQL query that gives the predictions of `gdcli predict`."""
