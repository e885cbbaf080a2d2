"""The models themselves, most of them short presets over the parts."""
