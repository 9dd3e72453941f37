// With no validator, Swagger UI asks nothing of the internet.
SwaggerUIBundle({ url: "openapi.json", dom_id: "#docs", deepLinking: true, validatorUrl: null });
