"""BERT as an ONNX graph, from its safetensors weights.

Most sentence models are BERTs, and one that a user has fine-tuned comes with no ONNX export.
"""

from pathlib import Path
from typing import Any

import numpy as np

_HEAD = """
<ir_version: 8, opset_import: ["": 17, "com.microsoft": 1]>
bert (int64[texts, tokens] input_ids, int64[texts, tokens] token_type_ids,
      int64[texts, tokens] position_ids, int64[texts, tokens] attention_mask)
    => (float[texts, tokens, width] states{layers}) {{
    mask = Cast <to = 6> (attention_mask)
    words = Gather (embeddings_word_embeddings_weight, input_ids)
    types = Gather (embeddings_token_type_embeddings_weight, token_type_ids)
    places = Gather (embeddings_position_embeddings_weight, position_ids)
    embedded = Sum (words, types, places)
    states0 = LayerNormalization <epsilon = {epsilon:e}> (
        embedded, embeddings_LayerNorm_weight, embeddings_LayerNorm_bias)
"""
# `@` stands for the layer's prefix among the weights.
_LAYER = """
    @attended = com.microsoft.Attention <num_heads = {heads}> (
        states{this}, @qkv_weight, @qkv_bias, mask)
    @mixed = MatMul (@attended, @attention_output_dense_weight)
    @middle = com.microsoft.SkipLayerNormalization <epsilon = {epsilon:e}> (
        @mixed, states{this}, @attention_output_LayerNorm_weight,
        @attention_output_LayerNorm_bias, @attention_output_dense_bias)
    @wide = MatMul (@middle, @intermediate_dense_weight)
    @active = com.microsoft.BiasGelu (@wide, @intermediate_dense_bias)
    @narrow = MatMul (@active, @output_dense_weight)
    states{next} = com.microsoft.SkipLayerNormalization <epsilon = {epsilon:e}> (
        @narrow, @middle, @output_LayerNorm_weight, @output_LayerNorm_bias, @output_dense_bias)
"""
_PLAIN = {"hidden_act": "gelu", "position_embedding_type": "absolute", "is_decoder": False}


def is_bert(config: dict[str, Any]) -> bool:
    """Some models of other designs call themselves BERT, and bring their own code."""
    plain = all(config.get(name, usual) == usual for name, usual in _PLAIN.items())
    return config.get("model_type") == "bert" and plain and "auto_map" not in config


def graph(config: dict[str, Any], file: Path) -> bytes:
    """A serialised model that gives the last layer's state of each token."""
    import onnx
    from safetensors.numpy import load_file

    layers, heads = config["num_hidden_layers"], config["num_attention_heads"]
    epsilon = config.get("layer_norm_eps", 1e-12)
    weights = {_name(name): values for name, values in load_file(file).items()}
    text = _HEAD.format(layers=layers, epsilon=epsilon)
    for layer in range(layers):
        prefix = f"encoder_layer_{layer}_"
        filled = _LAYER.format(this=layer, next=layer + 1, heads=heads, epsilon=epsilon)
        text += filled.replace("@", prefix)
        for kind in ("weight", "bias"):
            names = (f"{prefix}attention_self_{part}_{kind}" for part in ("query", "key", "value"))
            weights[f"{prefix}qkv_{kind}"] = np.concatenate([weights.pop(one) for one in names])
    model = onnx.parser.parse_model(text + "}")
    for name in {name for node in model.graph.node for name in node.input} & set(weights):
        values = weights.pop(name).astype(np.float32)
        values = values.T if name.startswith("encoder") else values  # stored as outputs by inputs
        model.graph.initializer.append(onnx.numpy_helper.from_array(values, name))
    return bytes(model.SerializeToString())


def _name(stored: str) -> str:
    """Checkpoints with a head have a prefix, and early ones the names gamma and beta."""
    stored = stored.removeprefix("bert.").replace(".gamma", ".weight").replace(".beta", ".bias")
    return stored.replace(".", "_")
