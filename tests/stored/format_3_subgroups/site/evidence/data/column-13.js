Store.receive("column-13","eAGtjDEKAEAIw9r/f/pwyXXQQVAIBAm1ZH0QI/lFCmTTruKDFiuQaZgLjeuD0Gk3QPr2AWHjAJI=");
