"""Uploaded videos: their files, their stored keyframes, and the processes that decode them.

Nothing in the server's own process reads an uploaded file. Only `tasks` does, in a `worker`.
"""
