module.exports = async (output, context) => output.length <= context.config.most;
