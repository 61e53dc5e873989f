"""Each API's chunks and responses as the same few kinds of delta. No SDK is imported."""
