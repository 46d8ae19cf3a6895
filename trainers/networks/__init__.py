"""Keras layers: image encoders, the policy's body and heads, and the critic; and the losses."""
