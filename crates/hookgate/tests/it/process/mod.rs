//! The server as a process: its signals, logs, sockets and settings.
