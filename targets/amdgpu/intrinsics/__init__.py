"""The intrinsics that no term can express, since they work across lanes or on descriptors."""
