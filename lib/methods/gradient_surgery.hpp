#pragma once
// Rules that replace the sum of K gradients g_k by another combination d = sum_k a_k g_k. Each
// needs only the Gram matrix G_jk = g_j'g_k, [K, K], and returns a, [K]; both are float64 on the
// CPU. No g_k may be zero.

#include "core/random.hpp"
#include "core/tensor.hpp"

namespace residua {

/// Yu et al., "Gradient Surgery for Multi-Task Learning". Each gradient loses, in random order, its
/// component along every other that it opposes.
Tensor pcgrad(const Tensor& gram, RandomStream random);

/// Liu et al., "Conflict-Averse Gradient Descent for Multi-task Learning". Within `c` times its
/// length of the mean gradient, the direction that best serves the worst-served family; scaled by
/// K / (1 + c^2).
Tensor cagrad(const Tensor& gram, double c);

/// Liu, Chu and Thuerey, "ConFIG: Towards Conflict-free Training of Physics Informed Neural
/// Networks". The direction at equal angles to all gradients, with the length of their sum along
/// it.
Tensor config(const Tensor& gram);

}  // namespace residua
