"""Tests whether a log's errors can be predicted from what its states leave out."""
