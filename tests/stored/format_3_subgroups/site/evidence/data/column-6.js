Store.receive("column-6","eAGtjDEKAEAIw9r/f/pwyXXQQVAIBAm1ZH0QI/lFCmTTruKDFiuQaZgLjeuD0Gk3QPr2AWHjAJI=");
