"""The skeleton network in plain PyTorch, from its equations: our witness, and our peer for speed."""

import torch
from torch import Tensor, nn


def operator(incidence: Tensor) -> Tensor:
    joints = incidence.sum(1).rsqrt().diag()
    return joints @ incidence @ incidence.sum(0).reciprocal().diag() @ incidence.T @ joints


def adjacency(joints: int, bones: list[list[int]]) -> Tensor:
    matrix = torch.eye(joints)
    for child, parent in bones:
        matrix[child, parent] = matrix[parent, child] = 1
    return matrix


def nearest_operator(rows: Tensor) -> Tensor:
    distances = (rows[:, None] - rows[None]).square().sum(-1).sqrt()
    members = (distances - torch.eye(len(rows))).argsort(dim=0, stable=True)[:4]
    incidence = torch.zeros_like(rows).scatter(0, members, 1) * (-(distances / distances.mean()).square()).exp()
    return operator(incidence) + operator(incidence.T)


def over_joints(matrix: Tensor, x: Tensor) -> Tensor:
    return torch.einsum("vu,nctu->nctv", matrix, x)


class Normed(nn.Sequential):
    def __init__(self, inputs: int, outputs: int, stride: int = 1) -> None:
        super().__init__(nn.Conv2d(inputs, outputs, 1, (stride, 1), bias=False), nn.BatchNorm2d(outputs))


class Head(nn.Module):
    def __init__(self, inputs: int, outputs: int, joints: int) -> None:
        super().__init__()
        quarter, reduced = outputs // 4, 8 if inputs == 3 else -(-inputs // 8)
        self.learned = nn.Parameter(torch.rand(joints, joints) / joints)
        self.a, self.b, self.c, self.d = (nn.Conv2d(inputs, quarter, 1) for _ in range(4))
        self.e, self.f = (nn.Conv2d(inputs, reduced, 1) for _ in range(2))
        self.g = nn.Conv2d(reduced, quarter, 1)

    def forward(self, x: Tensor, static: Tensor, alpha: Tensor, beta: Tensor) -> Tensor:
        y1 = over_joints(self.learned, self.a(x))
        y2 = (y1 + alpha * over_joints(static, self.b(x))) / 2
        relation = (self.learned.mean(0)[None] - static.mean(1)[:, None]).tanh()
        y4 = (over_joints(relation, self.c(x)) + beta * y2) / 2
        difference = (self.e(x).mean(3, keepdim=True) - self.f(x).mean(2, keepdim=True)).tanh()
        y3 = over_joints(static, self.g(difference)) * self.d(x).sum(3, keepdim=True)
        return torch.cat([y1, y2, y3, y4], 1)


class Block(nn.Module):
    def __init__(self, inputs: int, width: int, joints: int) -> None:
        super().__init__()
        self.is_first, quarter = inputs == 3, width // 4
        self.stride = stride = 1 if inputs in (3, width) else 2
        self.head0, self.head1 = (Head(inputs, width, joints) for _ in range(2))
        self.alpha, self.beta = (nn.Parameter(torch.zeros(1)) for _ in range(2))
        self.spatial, self.temporal = (nn.BatchNorm2d(width) for _ in range(2))
        self.skip = Normed(inputs, width) if inputs != width else nn.Identity()
        self.narrow0, self.narrow1, self.narrow2, self.local0, self.whole0 = (Normed(width, quarter) for _ in range(5))
        self.local1, self.whole1 = (Normed(quarter, width) for _ in range(2))
        self.dilated0, self.dilated1 = (
            nn.Conv2d(quarter, quarter, (5, 1), (stride, 1), (2 * step, 0), (step, 1), bias=False) for step in (1, 2)
        )
        self.direct = nn.Conv2d(width, quarter, 1, (stride, 1), bias=False)
        self.widen = Normed(inputs, width, 2) if stride == 2 else nn.Identity()

    def forward(self, x: Tensor, static: Tensor) -> Tensor:
        heads = self.head0(x, static, self.alpha, self.beta) + self.head1(x, static, self.alpha, self.beta)
        y = (self.spatial(heads) + self.skip(x)).relu()
        pooled = nn.functional.max_pool2d(self.narrow2(y).relu(), (3, 1), (self.stride, 1), (1, 0))
        near, far = self.dilated0(self.narrow0(y).relu()), self.dilated1(self.narrow1(y).relu())
        z = self.temporal(torch.cat([near, far, pooled, self.direct(y)], 1))
        gate = self.local1(self.local0(z).relu()) + self.whole1(self.whole0(z.mean((2, 3), keepdim=True)).relu())
        output = (2 * z * gate.sigmoid()).relu()
        return output if self.is_first else output + self.widen(x)


class Stream(nn.Module):
    def __init__(self, widths: list[int], joints: int, people: int) -> None:
        super().__init__()
        self.input = nn.BatchNorm1d(3 * joints * people)
        self.block = nn.ModuleList(Block(a, b, joints) for a, b in zip([3, *widths], widths, strict=False))

    def forward(self, x: Tensor, static: Tensor) -> Tensor:
        clips, _, joints, people, steps = x.shape
        x = self.input(x.flatten(1, 3)).view(x.shape).permute(0, 3, 1, 4, 2).reshape(clips * people, 3, steps, joints)
        for block in self.block:
            x = block(x, static)
        return x.mean((2, 3)).view(clips, people, -1).mean(1)


class Network(nn.Module):
    def __init__(self, width: int, stages: list[int], rows: Tensor, people: int, classes: int) -> None:
        super().__init__()
        widths = [width << stage for stage, blocks in enumerate(stages) for _ in range(blocks)]
        self.static = operator(rows)
        self.stream = nn.ModuleList(Stream(widths, len(rows), people) for _ in range(2))
        self.head = nn.ModuleDict({f"stream{index}": nn.Linear(widths[-1], classes) for index in range(2)})

    def forward(self, x: Tensor) -> Tensor:
        """From [clips, 3, joints, people, steps] to each stream's logits, one under the other."""
        streams = zip(self.stream, self.head.values(), (x, x - x.roll(-1, 1)), strict=True)
        return torch.cat([head(stream(given, self.static)) for stream, head, given in streams])
