#include "operators/unet.hpp"

#include <algorithm>
#include <cmath>
#include <format>

#include "operators/adamw.hpp"

namespace residua {
namespace {

constexpr int64_t levels = 4;

enum class Role { convolution, scale, shift, mean, variance };

/// One tensor of the network.
struct Slot {
  std::vector<int64_t> shape{};
  Role role = Role::convolution;
  /// Of a convolution's weight or bias, as PyTorch counts it.
  int64_t fan_in = 1;
};

using Slots = std::map<std::string, Slot>;

const std::string bottleneck = "bottleneck.bottleneck";
std::string encoder(int64_t level) { return std::format("encoder{0}.enc{0}", level); }
std::string decoder(int64_t level) { return std::format("decoder{0}.dec{0}", level); }
std::string upsampler(int64_t level) { return std::format("upconv{}", level); }

Slots slots_of(const UnetSizes& sizes) {
  Slots slots;
  const auto add_kernel = [&](const std::string& name, std::vector<int64_t> shape, int64_t taps) {
    shape.insert(shape.end(), sizes.dimensions, taps);
    const int64_t fan_in = c10::multiply_integers(shape) / shape[0];
    slots[name + ".weight"] = {.shape = shape, .fan_in = fan_in};
    return fan_in;
  };
  const auto add_block = [&](const std::string& name, int64_t in, int64_t out) {
    for (const int half : {1, 2}) {
      add_kernel(std::format("{}conv{}", name, half), {out, half == 1 ? in : out}, 3);
      const std::string norm = std::format("{}norm{}", name, half);
      slots[norm + ".weight"] = {.shape = {out}, .role = Role::scale};
      slots[norm + ".bias"] = {.shape = {out}, .role = Role::shift};
      slots[norm + ".running_mean"] = {.shape = {out}, .role = Role::mean};
      slots[norm + ".running_var"] = {.shape = {out}, .role = Role::variance};
    }
  };
  int64_t in = sizes.inputs;
  int64_t width = sizes.width;
  for (int64_t level = 1; level <= levels; ++level) {
    add_block(encoder(level), in, width);
    add_block(decoder(level), 2 * width, width);
    const int64_t fan_in = add_kernel(upsampler(level), {2 * width, width}, 2);
    slots[upsampler(level) + ".bias"] = {.shape = {width}, .fan_in = fan_in};
    in = std::exchange(width, 2 * width);
  }
  add_block(bottleneck, in, width);
  const int64_t fan_in = add_kernel("conv", {sizes.outputs, sizes.width}, 1);
  slots["conv.bias"] = {.shape = {sizes.outputs}, .fan_in = fan_in};
  return slots;
}

InputError misfit(const std::string& name, const std::string& cause) {
  return InputError({.place = std::format("tensor `{}`", name),
                     .cause = cause,
                     .remedy = "give the weights of one of PDEBench's 1D or 2D U-Nets; export any "
                               "other network as TorchScript"});
}

const Tensor& tensor_named(const State& tensors, const std::string& name) {
  if (!tensors.entries().contains(name)) throw misfit(name, "it is missing");
  return tensors.at(name);
}

/// From the first and the last convolution.
UnetSizes sizes_of(const State& tensors) {
  const auto kernel = [&](const std::string& name) {
    const Tensor& found = tensor_named(tensors, name);
    if ((found.dim() != 3 && found.dim() != 4) || found.numel() == 0) {
      throw misfit(name, std::format("its shape is {}, which is no 1D or 2D convolution's",
                                     describe(found.sizes())));
    }
    return found;
  };
  const Tensor first = kernel(encoder(1) + "conv1.weight");
  return {.dimensions = first.dim() - 2,
          .inputs = first.size(1),
          .outputs = kernel("conv.weight").size(0),
          .width = first.size(0)};
}

void require_poolable(at::IntArrayRef grid) {
  if (std::ranges::all_of(grid, [](int64_t n) { return n % unet_grid_multiple == 0; })) return;
  throw InputError(
      {.cause = std::format("the U-Net cannot halve a grid of {} cells four times", describe(grid)),
       .remedy =
           std::format("give it a multiple of {} cells along each axis", unet_grid_multiple)});
}

struct Stencil {
  int64_t stride = 1;
  int64_t padding = 0;
  bool transposed = false;
};

Tensor convolve(const Tensor& h, const Tensor& weight, const std::optional<Tensor>& bias,
                const Stencil& stencil) {
  const auto each_axis = [&](int64_t value) { return std::vector<int64_t>(h.dim() - 2, value); };
  return at::convolution(h, weight, bias, each_axis(stencil.stride), each_axis(stencil.padding),
                         /*dilation=*/each_axis(1), stencil.transposed,
                         /*output_padding=*/each_axis(0), /*groups=*/1);
}

Tensor pool(const Tensor& h) { return h.dim() == 3 ? at::max_pool1d(h, 2) : at::max_pool2d(h, 2); }

}  // namespace

Unet::Unet(const State& tensors, at::Device device) : sizes_(sizes_of(tensors)) {
  const Slots slots = slots_of(sizes_);
  const bool is_double = tensors.at("conv.weight").scalar_type() == at::kDouble;
  for (const auto& [name, slot] : slots) {
    const Tensor& found = tensor_named(tensors, name);
    if (found.sizes() != slot.shape) {
      throw misfit(name, std::format("its shape is {}, but a {}D U-Net of width {} needs {}",
                                     describe(found.sizes()), sizes_.dimensions, sizes_.width,
                                     describe(slot.shape)));
    }
    const bool is_statistic = slot.role == Role::mean || slot.role == Role::variance;
    (is_statistic ? statistics_ : weights_)[name] = found.to(
        device, is_double ? at::kDouble : at::kFloat, /*non_blocking=*/false, /*copy=*/true);
  }
  for (const auto& [name, tensor] : tensors.entries()) {
    if (slots.contains(name) || name.ends_with(".num_batches_tracked")) continue;
    throw misfit(name, "the U-Net has no such tensor");
  }
}

Tensor Unet::block(const std::string& name, Tensor h, Mode mode) const {
  for (const int half : {1, 2}) {
    h = convolve(h, weights_.at(std::format("{}conv{}.weight", name, half)), {}, {.padding = 1});
    const std::string norm = std::format("{}norm{}", name, half);
    h = at::batch_norm(h, weights_.at(norm + ".weight"), weights_.at(norm + ".bias"),
                       statistics_.at(norm + ".running_mean"),
                       statistics_.at(norm + ".running_var"), mode == Mode::training,
                       /*momentum=*/0.1, /*eps=*/1e-5,
                       /*cudnn_enabled=*/true)
            .tanh();
  }
  return h;
}

Tensor Unet::run(const Tensor& channels, Mode mode) const {
  std::vector<int64_t> shape(2 + sizes_.dimensions, any_extent);
  shape[1] = sizes_.inputs;
  require_shape(channels, shape, "the U-Net's input");
  require_poolable(channels.sizes().slice(2));
  const auto affine = [&](const std::string& name, const Tensor& h, const Stencil& stencil) {
    return convolve(h, weights_.at(name + ".weight"), weights_.at(name + ".bias"), stencil);
  };

  std::vector<Tensor> skips;
  Tensor h = channels;
  for (int64_t level = 1; level <= levels; ++level) {
    skips.push_back(block(encoder(level), h, mode));
    h = pool(skips.back());
  }
  h = block(bottleneck, h, mode);
  for (int64_t level = levels; level >= 1; --level) {
    const Tensor upsampled = affine(upsampler(level), h, {.stride = 2, .transposed = true});
    h = block(decoder(level), at::cat({upsampled, skips[level - 1]}, 1), mode);
  }
  return affine("conv", h, {});
}

Tensor Unet::forward(const Tensor& channels) const { return run(channels, Mode::evaluation); }

Tensor Unet::forward_training(const Tensor& channels) { return run(channels, Mode::training); }

int64_t unet_weight_count(const UnetSizes& sizes) {
  int64_t count = 0;
  for (const auto& [name, slot] : slots_of(sizes)) count += c10::multiply_integers(slot.shape);
  return count;
}

State initial_unet(const UnetSizes& sizes, const RandomStream& random, at::ScalarType precision) {
  State tensors;
  for (const auto& [name, slot] : slots_of(sizes)) {
    const bool starts_at_one = slot.role == Role::scale || slot.role == Role::variance;
    const Tensor start =
        slot.role == Role::convolution
            ? (2 * random.child(name).uniform(slot.shape) - 1) / std::sqrt(slot.fan_in)
            : at::full(slot.shape, starts_at_one ? 1 : 0, at::kDouble);
    tensors.put(name, start.to(precision));
  }
  return tensors;
}

double unet_activations_per_cell(const UnetSizes& sizes) {
  // At each level: the inputs and outputs of four batch norms, a join, and a pooling's results.
  constexpr double per_channel = 10.75;
  // Channels double from level to level, while the cells halve along each axis.
  const double over_levels = sizes.dimensions == 1 ? levels + 0.5 : 1.9;
  return per_channel * over_levels * static_cast<double>(sizes.width) +
         static_cast<double>(sizes.inputs + 2 * sizes.outputs);
}

}  // namespace residua
