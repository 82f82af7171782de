"""A CUDA card made of CPU tensors, for machines that have none.

    python -m tests.support.simulated_card t4 pytest -m gpu

It computes real numbers, and raises where a card would. docs/contributing.md says what it catches and what it
cannot show. Its rules come from PyTorch's source, and it has never been compared with a card.
"""
