# Model-written, and not clinically reviewed.
# Texto escrito por un modelo, sin revisión clínica.
title: La imagen de su piel
subject: Piel; Dermoscopía
marked_one: Marcó una mancha que se ve distinta de la piel que la rodea.
marked_several: >-
  Marcó {count} manchas que se ven distintas de la piel que las rodea. Una misma mancha puede estar
  marcada en más de una imagen.
sides: {left: en el lado izquierdo de su cuerpo, right: en el lado derecho de su cuerpo}
no_side: en la parte de la piel que sale en la imagen
picture_sides: {left: Lado izquierdo de su cuerpo, right: Lado derecho de su cuerpo}
caption_marked: Su piel vista de cerca. La línea naranja muestra el borde de la mancha.
caption_unmarked: Su piel vista de cerca. No hay nada marcado.
meaning: >-
  El programa rodea la mancha principal de cada imagen, sea lo que sea. La mayoría son lunares u
  otras marcas que no hacen daño. Unas pocas necesitan atención.
symptoms: >-
  La mayoría de las manchas no se notan. Algunas pican, hacen costra o sangran. Algunas cambian de
  tamaño, forma o color.
precautions: >-
  Cuide su piel del sol con sombra, ropa y crema solar. No se rasque una mancha ni trate de
  quitarla. Una foto al mes le ayuda a ver si cambia.
next: >-
  Un médico verá las imágenes, y a menudo también su piel. Lo que diga el médico es lo que cuenta.
  Le dirán si hace falta otra cita o una prueba.
questions:
  - ¿Qué cree que es esta mancha?
  - ¿Hay que vigilarla o hacer una prueba?
  - ¿En qué cambios debo fijarme?
  - ¿Cuándo sabré algo?
questions_unmarked:
  - ¿Qué vio el médico?
  - ¿En qué cambios debo fijarme?
  - ¿Cuándo sabré algo?
limits: >-
  No puede decirle qué es una mancha, ni si necesita atención. No ha visto el resto de su piel.
  Aprendió sobre todo con pieles claras.
urgent: >-
  Diga lo que diga la prueba, pida ayuda ese mismo día si no deja de sangrar, o si tiene fiebre y
  una zona roja que crece. Vaya pronto al médico si una mancha crece, cambia o no sana.
