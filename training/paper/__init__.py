"""The paper's ablations and figures."""
