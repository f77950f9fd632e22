"""Any Gymnasium task, with a policy that is recorded or trained here, or with imported episodes."""
