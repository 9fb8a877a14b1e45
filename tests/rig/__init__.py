"""Stand-ins for cameras, shared by the tests and the benchmarks. Everything stays on loopback."""
