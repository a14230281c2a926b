"""From an `ir.Function` to a plan for each block: conventions, frames and control flow."""
