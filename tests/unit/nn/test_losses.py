import mlx.core as mx
import numpy as np

from mlx_engines.nn.losses import cross_entropy


def test_cross_entropy_keeps_the_tail_of_a_large_vocabulary():
    logits = np.random.default_rng(0).normal(0, 1.5, (3, 51_865)).astype("f")
    logits[:, 100], logits[:, 1000:2000] = 18, -np.inf
    weights = np.exp(logits[:2].astype("d"))
    shares = weights / weights.sum(axis=1, keepdims=True)
    arguments = mx.array(logits), mx.array([100, 7, 9]), mx.array([True, True, False])
    loss, gradient = mx.value_and_grad(cross_entropy)(*arguments)
    np.testing.assert_allclose(float(loss), -np.log(shares[[0, 1], [100, 7]]).mean(), atol=1e-5)
    shares[[0, 1], [100, 7]] -= 1
    np.testing.assert_allclose(gradient, np.pad(shares / 2, ((0, 1), (0, 0))), atol=1e-5)
