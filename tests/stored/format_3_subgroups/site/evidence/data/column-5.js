Store.receive("column-5","eAGtjDEKAEAIw9r/f/pwyXXQQVAIBAm1ZH0QI/lFCmTTruKDFiuQaZgLjeuD0Gk3QPr2AWHjAJI=");
