"""A model as ONNX, as SQL or as JSON, written from its nodes.

`lowering` turns the nodes into a graph of `values`, of which the ONNX and the SQL are two
spellings. The `dump` shows the nodes themselves.
"""
