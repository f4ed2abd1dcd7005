{# Calls the functions in head.typ. Every value is output inside a string literal. #}
{% macro text(parts) %}
[{% for part in parts %}
{% if part is string %}#"{{ part }}";
{%- elif part|class_name in ("Claim", "Hyperlink") %}#evalsite-claim("{{ get_url(part.link) }}", "{{ part.text }}");
{%- elif part|class_name == "Aside" %}#evalsite-aside({{ text(part.parts) }});
{%- elif part|class_name == "Thumbnail" %}#evalsite-picture("{{ get_figure(part.path) }}", "{{ part.text }}");
{%- elif part|class_name == "Strong" %}#strong("{{ part.text }}");
{%- else %}#evalsite-name("{{ part.text|isolate_direction }}", "{{ part.style }}"{% if part.colour %}, colour: rgb("{{ part.colour }}"){% endif %});
{%- endif %}
{% endfor %}]
{%- endmacro %}

{% macro optional(parts) %}{% if parts %}{{ text(parts) }}{% else %}none{% endif %}{% endmacro %}

{% macro block(block) %}
{% if block|class_name == "Paragraph" %}
#par({{ text(block.text) }})
{% elif block|class_name == "Bullets" %}
#list({% for entry in block.entries %}{{ text(entry) }}, {% endfor %})
{% elif block|class_name == "Figure" %}
{% set layout = get_layout(block) %}
#evalsite-panels({{ optional(block.note) }}, (
  label-width: {{ layout.label_width }}, min-width: {{ layout.min_printed_width }}, height: {{ layout.printed_height }},
  min-plot-width: {{ layout.min_plot_width }}, min-panel-width: {{ layout.min_panel_width }}, is-shared: {{ layout.can_share_labels|lower }},
  truncated-texts: ({% for displayed, full in layout.truncated_texts %}("{{ displayed }}", "{{ full|truncate(400, true, "…") }}"), {% endfor %}),
),
{% for panel in layout.panels %}
  (
    svg: "{{ panel.plot.markup }}", alt: "{{ panel.chart.description }}",
    left: {{ panel.margins[0] }}, right: {{ panel.margins[2] }},
    top: {{ panel.margins[1] }}, bottom: {{ panel.margins[3] }}, height: {{ panel.plot.min_size[1] }},
    title: "{{ panel.title }}", row-title: "{{ panel.row_title }}", font-factor: {{ panel.font_factor }},
    labels: ({% for displayed, _ in panel.labels %}({% for part in displayed|split_confusion_label %}"{{ part|isolate_direction }}", {% endfor %}), {% endfor %}),
    links: (
{% for link, box in panel.plot.links %}
      ("{{ get_url(link) }}", {% for percentage, length in box %}({{ percentage }}%, {{ length }}), {% endfor %}),
{% endfor %}
    ),
  ),
{% endfor %}
)
{% else %}
#evalsite-table({{ optional(block.note) }}, ({% for width in block.text_widths %}{{ width }}, {% endfor %}),
{% for row in [block.head|map(attribute="text")|list] + block.rows %}
  ({% for cell in row %}{{ text(cell) }}, {% endfor %}),
{% endfor %}
)
{% endif %}
{% endmacro %}
