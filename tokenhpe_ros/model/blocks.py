"""The pre-norm transformer block (Eqs. 3 to 6 of the paper)."""

from __future__ import annotations

from torch import Tensor, nn

from tokenhpe_ros.spec import Architecture

ACTIVATIONS = {"tanh": nn.Tanh, "relu": nn.ReLU, "gelu": nn.GELU}


class Block(nn.Module):
    def __init__(self, architecture: Architecture, outputs: int | None = None) -> None:
        """With `outputs`, only that many leading tokens are computed."""
        super().__init__()
        width, inner = architecture.width, architecture.heads * architecture.head_width
        self.outputs = outputs
        self.head_shape = architecture.heads, architecture.head_width
        self.scale = architecture.attention_scale or architecture.head_width**-0.5

        self.attention_norm = nn.LayerNorm(width)
        self.query = nn.Linear(width, inner, bias=False)
        self.key = nn.Linear(width, inner, bias=False)
        self.value = nn.Linear(width, inner, bias=False)
        self.softmax = nn.Softmax(dim=-1)  # a module, so that figures can hook the attention
        self.merge = nn.Linear(inner, width)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, architecture.mlp_width),
            ACTIVATIONS[architecture.activation](),
            nn.Dropout(architecture.dropout),
            nn.Linear(architecture.mlp_width, width),
            nn.Dropout(architecture.dropout),
        )

    def forward(self, tokens: Tensor) -> Tensor:
        normed = self.attention_norm(tokens)  # (N, T, width)
        kept = slice(self.outputs)  # Q tokens
        query = self._heads(self.query(normed[:, kept])).permute(0, 2, 1, 3)  # (N, heads, Q, d)
        key = self._heads(self.key(normed)).permute(0, 2, 3, 1)  # (N, heads, d, T)
        value = self._heads(self.value(normed)).permute(0, 2, 1, 3)  # (N, heads, T, d)
        attended = self.softmax(query @ key * self.scale) @ value  # (N, heads, Q, d)
        tokens = tokens[:, kept] + self.merge(attended.transpose(1, 2).flatten(2))
        return tokens + self.mlp(tokens)  # (N, Q, width)

    def _heads(self, tokens: Tensor) -> Tensor:
        return tokens.reshape(-1, tokens.shape[1], *self.head_shape)
