"""`Job`: asking a model until the answer is whole and checked."""
