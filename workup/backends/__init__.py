"""The databases, file stores and queues that Workup runs on, where it differs from its libraries' own."""
