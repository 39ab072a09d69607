"""The token loop, sampling, flow solvers and prompt caches."""
