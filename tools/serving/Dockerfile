# An image that holds its model. From the repository's root:
#   docker build --build-context export=models/introvnmt --tag introvnmt tools/serving
FROM tensorflow/serving:2.20.0

COPY models.config batching.config /config/
COPY --from=export . /models/introvnmt/

# The image's entry point hands these to tensorflow_model_server.
CMD ["--model_config_file=/config/models.config", "--enable_batching=true", "--batching_parameters_file=/config/batching.config"]
