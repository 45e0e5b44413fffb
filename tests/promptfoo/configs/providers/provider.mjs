export default class Provider {
  constructor(options) {
    this.suffix = options.config.suffix;
  }
  id() {
    return "own";
  }
  async callApi(prompt) {
    return { output: prompt + this.suffix };
  }
}
